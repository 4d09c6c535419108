"""Traffic that was only overheard: nobody was asked for anything, and the beginning may be missing."""
