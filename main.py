import sys

if __name__ == "__main__":
    try:
        from walker.cli.main import run
    except KeyboardInterrupt:  # the imports take long enough to be interrupted
        sys.stderr.write("Stopped.\n")
        sys.exit(130)
    run()
