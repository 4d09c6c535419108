"""Wine 8 lacks a function that pyserial's list of ports binds on import, and calls only after an error."""

import ctypes

_look_up = ctypes.WinDLL.__getitem__


def _look_up_or_stand_in(library, name):
    return _look_up(library, "CM_Get_Version" if name == "CM_MapCrToWin32Err" else name)


ctypes.WinDLL.__getitem__ = _look_up_or_stand_in
