from stptester.cli import COMMANDS


def test_each_command_has_a_whole_line_under_its_heading(cli):
    sections = cli("--help").out.split("\n\n")
    for heading, commands in COMMANDS.items():
        lines = next(each for each in sections if each.startswith(heading)).splitlines()[1:]
        assert [line.split(maxsplit=1) for line in lines] == [[c.rstrip("_"), t] for c, t in commands.items()]
    assert "..." not in "".join(sections[1:])
