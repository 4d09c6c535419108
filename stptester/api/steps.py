"""Every step of scenario files as a method. Editors read steps.pyi, which is made from the same types."""

from stptester.api.methods import every_step, method_for


class Steps:
    """A list stands for each of its values in turn. A wrong argument is a ValueError."""


for _name, _step in every_step().items():
    setattr(Steps, _name, method_for(_name, _step))
