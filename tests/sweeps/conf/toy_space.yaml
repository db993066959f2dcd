x: {low: 0, high: 1}
