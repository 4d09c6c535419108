"""STP-ISS packets as bytes: the layout, the codec, faults and diagnosis. Only this knows a byte offset."""
