.PHONY: test-slurm

# Needs Debian's slurmctld, slurmd, slurm-client, munge and parallel. The test starts and stops its own daemons.
test-slurm: ## run a job array on a one-node Slurm on loopback, and GNU parallel
	$(GO) test -tags cluster -count=1 -timeout 5m -run Cluster ./cmd/polder
