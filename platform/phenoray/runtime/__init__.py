"""Ray and MLflow. No other package imports them."""
