"""How many messages get the right `occurred`."""

from datetime import date

from common import cases, parser, report

from engrain import Memory


def main() -> None:
    labelled = cases(parser(__doc__).parse_args().data, "dates")
    wrong = 0
    with Memory(":memory:", embedder="none") as memory:
        for number, case in enumerate(labelled):
            (message,) = memory.scoped(str(number)).retain([{"content": case["content"], "at": case["at"]}]).messages
            expected = tuple(date.fromisoformat(case[end]) for end in ("start", "end")) if case["start"] else None
            if message.occurred != expected:
                wrong += 1
                print(f"  {case['content']!r}: {message.occurred}, not {expected}")
    report("dates right", 1 - wrong / len(labelled), least=0.95, note=f"of {len(labelled)}")


if __name__ == "__main__":
    main()
