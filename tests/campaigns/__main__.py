import argparse
import os
import sys

from campaigns import (
    fuzzing,
    installing,
    kills,
    logikbench,
    mutations,
    random_designs,
    random_testbenches,
    real_designs,
    suites,
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev campaign")
    commands = parser.add_subparsers(required=True)
    for name, campaign in (
        ("random", random_designs),
        ("testbenches", random_testbenches),
        ("real", real_designs),
        ("logikbench", logikbench),
        ("suites", suites),
        ("kill", kills),
        ("bisect", mutations),
        ("fuzz", fuzzing),
        ("install", installing),
    ):
        command = commands.add_parser(name, help=str(campaign.__doc__).splitlines()[0], description=campaign.__doc__)
        command.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
        command.set_defaults(main=campaign.main)
        campaign.add_arguments(command)
    args = parser.parse_args()
    return 0 if args.main(args) else 1


sys.exit(main())
