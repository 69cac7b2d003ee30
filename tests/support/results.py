"""Reading a run's results."""


def values(results):
    return {name: estimate["value"] for name, estimate in results["metrics"].items()}


def values_of(results, *names):
    return tuple(results["metrics"][name]["value"] for name in names)
