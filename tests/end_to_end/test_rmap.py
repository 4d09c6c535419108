def test_the_bench_file_that_simulate_prints_runs_as_it_is(lab):
    target = lab.start("simulate", "--protocol", "rmap", "--port", 0, "--defect", "junk-after-write")
    lines = [target.stdout.readline()]
    while lines[-1] and not lines[-1].startswith("reply_within"):
        lines.append(target.stdout.readline())
    (lab.folder / "bench.toml").write_text("".join(lines[:-1]) + 'reply_within = "400ms"')
    code, _ = lab.finish(lab.run("rmap/rmw", "rmap/no-reply/good/write", "rmap/reply-path/read"))
    assert (code, lab.verdicts()) == (1, ["pass", "fail", "pass"])
