"""A count of the changes to all blocks and parameters. A replay knows nothing of Python's objects,
so a hybridized block drops its plans whenever the count has moved."""

count = 0


def note() -> None:
    global count
    count += 1
