# Label propagation over memberships and links. Nothing is trained.
model:
  network: propagation
