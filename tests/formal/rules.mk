# Proofs of the FIFO, the tokens and the AXI rules, and checks of what synthesis makes of the source. These are the quick ones; sign-off runs them all.
TEST_PACKAGES += yosys qflow-tech-osu018
TESTS += proofs

.PHONY: proofs
proofs: $(RTL_CONTENT) $$(TOOLS)/ready
	$(TOOLS)/bin/pytest -q -p no:cacheprovider tests/formal -k 'fifo or registers or (induction and queue) or descriptions or mapping or equivalence'
