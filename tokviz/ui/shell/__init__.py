"""What every page shares: the navigation, the sidebar, share links and the app's state."""
