"""Generation as jobs: write outputs for a study, and steer them towards what raters liked."""
