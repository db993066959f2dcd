smoothing: {low: 0.1, high: 1000.0, log: true}
