"""From a request to ranked hits. `pipeline` lists the stages."""
