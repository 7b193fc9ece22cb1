"""The `fmcore` command, with a module for each subcommand. Each imports only what it needs."""
