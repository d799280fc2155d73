"""One file for each task: config -> objects -> a library call -> result rows."""
