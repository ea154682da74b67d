from forwhom.results.records import Results


def reviewed(results: Results, baseline: Results | None) -> Results:
    return results


def exit_code(results: Results) -> int:
    return 0
