"""The solvers of entropic transport behind `SinkhornLoss`: one for each form of cost."""
