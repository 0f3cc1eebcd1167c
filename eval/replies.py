"""The share of real models' replies that the parser reads.

python eval/replies.py real_replies.jsonl
"""

import json
import sys
from pathlib import Path

from cctom_dspy.eval.intervals import share, show
from cctom_dspy.models.replies import read_choice


def main() -> None:
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    for name, chosen in (("all", rows), ("order known", [row for row in rows if row["order_known"]])):
        read = (read_choice(row["reply"], row["choices"]) is not None for row in chosen)
        print(name, show(share((str(index), outcome) for index, outcome in enumerate(read)), with_n=True))


if __name__ == "__main__":
    main()
