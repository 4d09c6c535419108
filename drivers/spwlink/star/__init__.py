"""STAR-Dundee Bricks, through the STAR-System library. Never yet run against hardware."""
