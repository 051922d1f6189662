"""CALC's Eq. 1-18 and Algorithms 1-2. Our copy of the paper has none of them, so each is our formula."""

from functools import partial

from ..fang2014.measurements import lasso
from ..harness.equations import LIBRARY, Equation
from . import measurements as measure

_rebuilt = partial(Equation, status="reconstructed")
_assignment = partial(
    _rebuilt,
    numpy="coding.assignment:soft_assign_numpy",
    kernel="coding._nearest_kernel:select_nearest",
    tests="assignments_of_a_worked_example soft_assignment",
    measurements=measure.assignment,
)
_templates = partial(
    _rebuilt,
    kernel="coding.calc._kernel:count_pairs",
    tests="""templates_and_matches_agree_with_a_brute_force_count templates_are_diagonal_when_the_radius_is_below_the_step
        rows_agree_when_the_radius_exceeds_the_image the_fast_calc_equals_algorithm_1 templates""",
    measurements=measure.templates,
)
_solve = partial(
    _rebuilt,
    numpy="coding.calc.algorithm1:code_numpy coding.calc.algorithm1:penalty_numpy",
    kernel="coding.calc._kernel:strongest",
    tests="""codes_sum_to_w_and_grow_with_it beta_zero_with_w_one_is_llc the_fast_calc_equals_algorithm_1 calc
        eq_16_solves_eq_9""",
    measurements=measure.closed_form,
)
_context = partial(
    _solve,
    numpy="coding.calc.algorithm1:closeness_numpy",
    tests="a_stronger_cooccurrence_lessens_a_words_penalty_and_raises_its_code alpha_zero_leaves_only_context calc",
)
_entropy = partial(
    _rebuilt,
    numpy="coding.calc.variants:unnormalised_weights coding.calc.algorithm1:entropy_weights",
    kernel="none; it is one pass of numpy over the counts",
    tests="reweighting_scales_each_column_by_its_entropy the_unnormalised_entropy_agrees_with_scipys",
    measurements=measure.entropy,
)
_refining = partial(
    _rebuilt,
    kernel=LIBRARY,
    tests="algorithm_2_never_raises_its_objective the_word_update_minimises_eq_18_for_a_plain_distance",
    measurements=measure.refinement,
)

EQUATIONS = {
    "eq1": _assignment("Vector quantisation", r"c_j = [ j = \arg\min_m \| x - b_m \| ]"),
    "eq2": _assignment(
        "Soft assignment", r"c_j = \frac{\exp(-\beta \| x - b_j \|^2)}{\sum_m \exp(-\beta \| x - b_m \|^2)}"
    ),
    "eq3": _rebuilt(
        "Sparse coding",
        r"\min_c \| x - B c \|^2 + \gamma \| c \|_1",
        numpy="coding.sparse.lasso:lasso_numpy",
        kernel="coding.sparse._lasso_kernel:solve_rows",
        tests="the_lasso_meets_its_optimality_conditions the_lasso_when_atoms_must_leave the_lasso_agrees_with_spams",
        measurements=lasso,
    ),
    "eq4": _rebuilt(
        "LLC",
        r"\min_c \| x - B c \|^2 + \lambda \| d \odot c \|^2, \quad 1^T c = 1, \quad d_j \propto \exp(\| x - b_j \| / \sigma)",
        numpy="coding.llc:affine_solve_numpy",
        kernel="coding.llc:_affine_solve",
        tests="llc_sums_to_one_on_the_nearest_words_and_ignores_a_shift beta_zero_with_w_one_is_llc coders eq_16_solves_eq_9",
        measurements=measure.limits,
    ),
    "eq5": _rebuilt(
        "Laplacian sparse coding",
        r"\min_C \| X - B C \|^2 + \gamma \| C \|_1 + \beta \, \mathrm{tr}(C L C^T)",
        numpy="coding.sparse.lsc:joint_codes",
        kernel="coding.sparse._lasso_kernel:solve_rows coding.similarity:_intersections",
        tests="without_their_extra_terms_lsc_is_sc_and_lcsr_is_llc lsc lsc_agrees_with_cvxpy",
        measurements=measure.laplacian,
    ),
    "eq6": _rebuilt(
        "LCSR",
        r"\min_l \sum_p \| x_p - b_{l_p} \|^2 + \beta \sum_{p \sim q} s_{pq} \| b_{l_p} - b_{l_q} \|",
        numpy="coding.lcsr.expansion:field_energy coding.lcsr.expansion:move_numpy",
        kernel="coding.lcsr.expansion:_move",
        tests="lcsr_makes_neighbours_share_words lcsr lcsr_against_exhaustive_search",
        measurements=measure.spatial,
    ),
    "eq7": _templates(
        "The context", r"N(i) = \{ j : \| p_j - p_i \| \le r \}", numpy="coding.calc.algorithm1:context_numpy"
    ),
    "eq8": _templates(
        "A class's template, with each row scaled to [0, 1]",
        r"R^q[a, b] \propto \sum_{i : l_i = a} \sum_{j \in N(i)} [ l_j = b ]",
        numpy="coding.calc.algorithm1:count_pairs_numpy coding.calc.algorithm1:scale_rows",
    ),
    "eq9": _solve(
        "CALC's objective",
        r"\min_c \| w x - B c \|^2 + \lambda ( \alpha \| d \odot c \|^2 + \beta \| c / g \|^2 ), \quad 1^T c = w",
        numpy="coding.calc.algorithm1:calc_numpy",
    ),
    "eq10": _context("Closeness in context", r"g_j = \exp( \rho_j / \sigma_c )"),
    "eq11": _context("The strength of a pair", r"\rho_j = R^q[l_i, j]"),
    "eq12": _rebuilt(
        "The match with a class, divided by a maximum",
        r"w_i^q \propto \sum_{j \in N(i)} R^q[l_i, l_j]",
        numpy="coding.calc.algorithm1:match_numpy coding.calc.variants:match_weights coding.calc.algorithm1:scale_match",
        kernel="coding.calc._kernel:sum_matches",
        tests="the_variants_of_eq_12 templates_and_matches_agree_with_a_brute_force_count templates",
        measurements=measure.limits,
    ),
    "eq13": _entropy("All classes' templates", r"S = \sum_q R^q", numpy="coding.calc.algorithm1:templates_numpy"),
    "eq14": _entropy(
        "A word's entropy, where m is the number of classes (unnormalised, as in `calc`) or the column's sum",
        r"H_b = - \sum_a p_{ab} \log p_{ab}, \quad p_{ab} = S[a, b] / m",
    ),
    "eq15": _entropy(
        "Reweighting, for the unnormalised entropy and for the normalised one",
        r"R^q[a, b] \leftarrow v_b \, R^q[a, b], \quad v_b = (1 - H_b / \max H)^{1 / t} \quad \text{or} \quad \exp(-H_b / t)",
    ),
    "eq16": _solve("The closed form", r"c = \frac{w \, \Phi^{-1} 1}{1^T \Phi^{-1} 1}"),
    "eq17": _solve("Its matrix", r"\Phi = (B_k - x)(B_k - x)^T + \lambda \, \mathrm{diag}( \alpha d^2 + \beta / g^2 )"),
    "eq18": _refining(
        "The codebook's objective",
        r"\min_{B, C} \sum_i \| w_i x_i - B c_i \|^2 + \lambda ( \alpha \| d_i \odot c_i \|^2 + \beta \| c_i / g_i \|^2 )",
        numpy="coding.calc.algorithm2:update_words",
    ),
    "alg1": _solve(
        "Code for every class, then pool",
        r"h_m = \max_{i \in S_m} \max_q c_i^q",
        numpy="coding.calc.algorithm1:calc_numpy pooling:max_pool_numpy",
        measurements=measure.limits,
    ),
    "alg2": _refining(
        "Alternate Eq. 16 with this update, where W is C squared entry by entry",
        r"( C C^T + \lambda \alpha \, \mathrm{diag}(W 1) ) B = ( C \, \mathrm{diag}(w) + \lambda \alpha W ) X",
        numpy="coding.calc.algorithm2:refine_codebook coding.calc.algorithm2:refine_unlabelled",
    ),
}
