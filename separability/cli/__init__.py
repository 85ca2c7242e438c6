"""The command line: a module for each command, and all the code that prints."""
