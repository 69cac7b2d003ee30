"""Reading a run's results."""


def values(results):
    return {name: figure["value"] for name, figure in results["metrics"].items()}
