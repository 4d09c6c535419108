"""The pytest plugin. pytest loads it in every project, so it imports the tester only once it is asked for."""
