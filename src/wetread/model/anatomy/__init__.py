"""The anatomy of a chest film: how it should hang, where its lungs and heart lie, and whether it is a child's."""
