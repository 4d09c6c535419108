import pytest

from stptester.logic.graphs.check import check_graph
from stptester.logic.parser import parse
from stptester.spin.check import check_promela
from stptester.spin.export.promela import export_promela
from stptester.spin.results import Result
from tests.stpiss.model.structures import DEFAULT, TWO_PACKETS, structure


@pytest.mark.needs("spin", "gcc")
@pytest.mark.parametrize(
    ("bounds", "defect"), [(DEFAULT, None), (DEFAULT, "no-ack"), (TWO_PACKETS, "immortal")]
)
def test_spin_and_our_checker_agree_on_the_explored_model(tmp_path, bounds, defect):
    kripke = structure(bounds, defect)
    export = export_promela(kripke, [parse(text) for text in kripke.formulas])
    path = tmp_path / "explored.pml"
    path.write_text(export.text, encoding="utf-8")
    spins = {each.name: each.verdict for each in check_promela(path) if isinstance(each, Result)}
    ours = {
        name: "pass" if check_graph(part, kripke).holds else "fail" for name, part in export.claims.items()
    }
    assert spins == {"assertions": "pass", "deadlock": "pass", **ours}
    assert len(ours) > 15
    assert ("fail" in ours.values()) == (defect is not None)
