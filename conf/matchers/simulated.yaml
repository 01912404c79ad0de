name: simulated
