"""The command line: one thin file a command. Heavy imports wait until the options have been read."""
