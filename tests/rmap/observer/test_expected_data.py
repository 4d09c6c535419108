import pytest

from stptester.judge.labelling import label_anew
from stptester.trace.reader.traces import read_trace

SCENARIO = """protocol = "rmap"
steps = [{ read = 0xA0000000, length = 4, expect = "01020304" }]
check = [{ formula = "AG !differs" }]
"""


@pytest.mark.parametrize("key", ["expected", "labels"])
def test_a_reads_expected_data_counts_under_its_own_key_and_under_the_older_one(run, tmp_path, key):
    (tmp_path / "mine.toml").write_text(SCENARIO)
    done = run(tmp_path / "mine.toml", "--protocol", "rmap")
    (path,) = done.folder.glob("*.jsonl")
    assert '"expected":["01020304","ffffffff"]' in path.read_text()
    path.write_text(path.read_text().replace('"expected":', f'"{key}":'))
    trace = read_trace(path)
    assert any("differs" in record.atoms for record in label_anew(trace.start, trace.records()))
