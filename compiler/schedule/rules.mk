# Helpers that several suites use, so they are linked even when UNITS picks one.
$(BUILD)/tests/unit: $(call objects,tests/unit/random_graph.c tests/unit/graph_run.c)
