"""Each shipped recipe whose table is at hand, leak-free, with its model and report.

Usage: recipes.py [RECIPE]...
"""

import sys

from harness import header, row, run, scratch

import diabfw


def main():
    header("Recipe", "Seconds", "GB", "Primary AUC")
    for name in sys.argv[1:] or diabfw.shipped_recipes():
        try:
            diabfw.check(name)
        except diabfw.InputError:
            row(name, "its table is absent", "", "")
            continue
        took, results = run(name, "--no-cache")
        row(
            name,
            took.seconds,
            took.gigabytes,
            results["models"][results["primary"]]["metrics"]["auc"]["value"],
        )


if __name__ == "__main__":
    with scratch():
        main()
