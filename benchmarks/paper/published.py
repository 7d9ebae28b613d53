"""Means that De Santis et al. (arXiv 2406.14335) report with Mixtral 8x7B: their Tables 1, 6, 7 and 8."""

DATA_SETS = ("cebab", "multiemo_it", "drug", "depression")

# By regime and method, in the order of DATA_SETS. The paper has one E2E row, which serves every regime.
_E2E = (88.80, 75.67, 63.66, 97.18)
ACCURACY: dict[tuple[str, str], tuple[float, ...]] = {
    ("supervised", "E2E"): _E2E[:3],
    ("supervised", "CBM+LL"): (71.43, 42.67, 34.60),
    ("supervised", "CBM+MLP"): (78.41, 45.43, 45.42),
    ("supervised", "CBM+DT"): (77.20, 65.00, 47.20),
    ("supervised", "CBM+XG"): (83.01, 69.01, 55.00),
    ("supervised", "CEM"): (89.60, 77.02, 66.81),
    ("supervised", "R-ICEM"): (87.20, 76.33, 65.40),
    ("supervised", "L-ICEM"): (89.34, 73.32, 63.32),
    ("generative", "E2E"): _E2E,
    ("generative", "CBM+LL"): (62.07, 68.66, 33.14, 50.25),
    ("generative", "CBM+MLP"): (76.19, 70.28, 42.43, 84.72),
    ("generative", "CBM+DT"): (78.03, 65.32, 40.06, 83.10),
    ("generative", "CBM+XG"): (74.43, 69.80, 53.85, 86.87),
    ("generative", "CEM"): (88.07, 82.41, 63.80, 97.06),
    ("generative", "R-ICEM"): (87.80, 80.82, 63.12, 96.48),
    ("generative", "L-ICEM"): (89.97, 74.33, 61.77, 96.50),
    ("self-supervised", "E2E"): _E2E,
    ("self-supervised", "R-ICEM"): (88.90, 83.38, 64.55, 97.19),
    ("self-supervised", "L-ICEM"): (88.84, 83.46, 66.50, 96.99),
}

CONCEPT_ACCURACY: dict[tuple[str, str], tuple[float, ...]] = {
    ("supervised", "CBM+MLP"): (75.56, 78.75, 83.20),
    ("supervised", "CEM"): (84.85, 85.42, 88.10),
    ("supervised", "R-ICEM"): (84.65, 85.08, 88.20),
    ("supervised", "L-ICEM"): (83.05, 83.59, 88.51),
    ("generative", "CBM+MLP"): (71.20, 65.76, 81.90),
    ("generative", "CEM"): (82.03, 70.40, 86.03),
    ("generative", "R-ICEM"): (82.03, 69.84, 86.50),
    ("generative", "L-ICEM"): (81.28, 70.23, 87.00),
    ("self-supervised", "R-ICEM"): (88.15, 70.74, 89.34),
}

CONCEPTS = {
    "cebab": ("good_food", "good_ambiance", "good_service", "good_noise"),
    "multiemo_it": ("joy", "trust", "sadness", "surprise"),
    "drug": ("effective", "side_effects"),
}
# In the order of CONCEPTS.
CACE: dict[tuple[str, str], tuple[float, ...]] = {
    ("supervised", "CBM+LL"): (-0.02, 0.01, 0.01, -0.01, 0.04, 0.02, -0.04, -0.01, 0.02, -0.07),
    ("supervised", "CEM"): (0.29, 0.08, 0.13, -0.05, 0.18, 0.60, -0.06, 0.03, 0.43, -0.52),
    ("supervised", "R-ICEM"): (0.33, 0.02, 0.20, -0.02, 0.16, 0.47, -0.04, 0.06, 0.28, -0.25),
    ("supervised", "L-ICEM"): (0.75, 0.51, 0.74, 0.57, 0.51, 0.84, 0.32, 0.36, 0.14, -0.15),
    ("generative", "CBM+LL"): (-0.04, 0.02, 0.08, -0.12, 0.10, 0.14, -0.11, 0.01, 0.05, -0.12),
    ("generative", "CEM"): (0.13, 0.05, 0.07, 0.00, 0.12, 0.10, -0.11, -0.17, 0.21, -0.15),
    ("generative", "R-ICEM"): (0.18, 0.02, 0.04, 0.00, 0.23, 0.18, -0.17, -0.09, 0.00, -0.18),
    ("generative", "L-ICEM"): (0.11, 0.50, 0.66, -0.02, 0.92, 0.45, -0.06, -0.49, 0.71, -0.53),
    ("self-supervised", "R-ICEM"): (0.11, 0.03, 0.07, -0.01, 0.33, 0.17, 0.02, -0.03, 0.17, -0.13),
    ("self-supervised", "L-ICEM"): (0.72, 0.46, 0.57, 0.26, 0.80, 0.70, -0.08, -0.49, 0.09, -0.78),
}
