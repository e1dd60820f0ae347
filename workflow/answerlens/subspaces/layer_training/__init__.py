"""The paper's closing proposal: training its "weak" layers, beside other layers."""
