"""The worker process that runs chat templates, and all the code that runs inside it."""
