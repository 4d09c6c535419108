from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    traces: Annotated[
        list[Path],
        typer.Argument(
            metavar="TRACE_OR_RUN...", help=("Traces (.jsonl or .jsonl.gz), or folders of traces.")
        ),
    ],
    formula: Annotated[
        list[str] | None,
        typer.Option(metavar="F", help=("Check this formula instead of the traces' own checks.")),
    ] = None,
    over: Annotated[
        Literal["packets", "timeline"],
        typer.Option(
            case_sensitive=False,
            help=("For --formula: check each packet's history separately, or all events on one timeline."),
        ),
    ] = "packets",
    bench: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=("Decode and judge the traffic again with this bench file's layout and timings."),
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the reports here.")] = None,
) -> None:
    """Judge recorded traces again, by their own checks or by the formulas given."""
    from stptester.bench.bench_file import file_hash, load_bench
    from stptester.judge.replay import Replay
    from stptester.judge.tally import Tally
    from stptester.logic.parser import parse
    from stptester.records import Check
    from stptester.report.files import keep_bench_file, new_run_folder, write_reports
    from stptester.report.journals import Journals, hook_calls_in
    from stptester.report.progress import Progress
    from stptester.report.terminal import print_summary
    from stptester.session.resume import Unfinished
    from stptester.trace.reader.traces import find_traces

    formulas = formula or []
    for text in formulas:
        parse(text)
    checks = [Check("", "", text, over) for text in formulas]
    replay = Replay(
        checks, load_bench(bench) if bench else None, file_hash(bench), illustrated=out is not None
    )
    paths = find_traces(traces)
    folder = new_run_folder(out) if out else Path()
    tally, journals = Tally(), Journals(folder if out else None)
    with Progress(folder, len(paths)) as progress:
        for start, result in replay.results(paths, folder, progress.begin, named=traces):
            tally.add(start, result)
            journals.add_timings(result)
            progress.finish(result)
    whole_run = len(traces) == 1 and traces[0].is_dir() and not checks
    if whole_run:
        unfinished = Unfinished.load(traces[0])
        tally.expect(unfinished.scenarios if unfinished else ())
        for call in hook_calls_in(traces[0]):
            tally.add_hook(call)
    run = tally.result(whole_run=whole_run)
    if out:
        keep_bench_file(bench, folder)
        write_reports(run, folder)
    print_summary(run, folder, wrote_reports=out is not None)
    raise typer.Exit(run.exit_code)
