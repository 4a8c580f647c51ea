# The training labels' class prior for every vertex. Nothing is trained.
model:
  network: prior
