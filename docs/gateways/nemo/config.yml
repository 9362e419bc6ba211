# Add your own `models` here.
rails:
  input:
    flows: [guardsmith input]
  output:
    flows: [guardsmith output]
