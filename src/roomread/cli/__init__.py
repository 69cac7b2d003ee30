"""The `roomread` command. `commands/` declares each command's arguments and calls it, and `printing/` words results."""
