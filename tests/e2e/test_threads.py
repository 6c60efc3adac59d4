"""What FLIP takes from a program for each of its threads."""

from harness import Report, facts, run_profiled


def test_many_threads_take_hardly_more_mappings_than_their_stacks(build, tmp_path):
    def mappings(threads):
        profile = tmp_path / f"{threads}.flip"
        result = run_profiled([build("crowd.c")], profile, env={"ROUNDS": threads})
        assert result.returncode == 0, result.stderr
        report = Report(profile)
        assert (report.json["threads"], report["member"]["calls"]) == (threads + 1, threads)
        return facts(result)["mappings"][0]

    # A stack and its guard are two.
    assert mappings(2600) - mappings(600) < 2000 * 2.5
