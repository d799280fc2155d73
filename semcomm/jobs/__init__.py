"""One job in its run folder, for the command line and for Python calls that write one."""
