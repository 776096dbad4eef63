"""What all visitors share: the caches, the memory and the turns of large inputs."""
