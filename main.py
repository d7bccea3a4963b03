from _walker_start import run

if __name__ == "__main__":
    run()
