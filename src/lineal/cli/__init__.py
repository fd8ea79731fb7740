"""The command line. Until a command runs, it imports nothing heavier than argparse."""
