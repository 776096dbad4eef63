#!/bin/sh
# Upload the last commit as a Hugging Face Space that runs the Dockerfile.
# A Space rejects a history that holds a binary file, so only the committed files are sent.
set -eu
space=${1:?Name the Space, as in: sh docs/space.sh OWNER/tokviz}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$(dirname "$0")/.."
git archive HEAD | tar -x -C "$folder"
awk '/^sdk: / { print "sdk: docker"; print "app_port: 8501"; next }
     !/^(sdk_version|python_version|app_file): /' README.md >"$folder/README.md"
hf repos create "$space" --type space --sdk docker --exist-ok
hf upload "$space" "$folder" . --repo-type space
