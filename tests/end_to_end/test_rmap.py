def serve(lab, *options):
    target = lab.start("simulate", "--protocol", "rmap", "--port", 0, *options)
    lines = [target.stdout.readline()]
    while lines[-1] and not lines[-1].startswith("reply_within"):
        lines.append(target.stdout.readline())
    (lab.folder / "bench.toml").write_text("".join(lines[:-1]) + 'reply_within = "400ms"')


def test_the_bench_file_that_simulate_prints_runs_as_it_is(lab):
    serve(lab, "--defect", "junk-after-write")
    code, _ = lab.finish(lab.run("rmap/rmw", "rmap/no-reply/good/write", "rmap/reply-path/read"))
    assert (code, lab.verdicts()) == (1, ["pass", "fail", "pass"])


def test_restore_finishes_the_job_of_a_killed_run(lab):
    serve(lab)
    tester = lab.run("rmap/header-crc")
    lab.await_in_trace('"recovering"')  # The write that follows the first fault.
    tester.kill()
    tester.wait()
    (image,) = lab.out.glob("scratch-*.bin")
    expected = image.read_bytes()[:64].hex()
    (lab.folder / "mine.toml").write_text(
        f'protocol = "rmap"\nsteps = [{{ read = 0xA000_0000, expect = "{expected}" }}]\n'
        '[[check]]\nlike = "register-accepted"'
    )
    commands = ("run", "mine.toml"), ("restore", lab.out), ("run", "mine.toml")
    assert [lab.finish(lab.start(*words, "--bench", "bench.toml"))[0] for words in commands] == [1, 0, 0]
