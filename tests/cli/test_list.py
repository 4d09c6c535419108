def test_a_skip_gives_first_the_reason_that_no_setting_can_mend(cli):
    done = cli("list", "recover/restart", "--link", "ssdtp://127.0.0.1:1")
    assert "skipped: needs a link adapter that supports restart" in done.out
