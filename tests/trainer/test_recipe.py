import pytest
import timm
from hypothesis import given
from hypothesis import strategies as st

from cxrviewer.errors import UserError
from trainer.recipe import built_in_recipes, load_recipe


def test_every_recipe_is_listed_and_names_weights_that_timm_knows(train):
    status, said = train("recipes")
    for name in built_in_recipes():
        assert status == 0 and name in said
        assert all(backbone in timm.list_pretrained() for backbone in load_recipe(name).backbone)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("epochs = 0", "epochs"),
        ('epochs = "3"', "epochs"),
        ("epoch = 3", "epoch: Extra"),
        ('loss = "dice"', "'plain', 'weighted' or 'focal'"),
        ("augmentation.spin = 1", "augmentation.spin"),
        ("on.mimic.epochs = 1", "chexpert"),
        ("epochs", "not valid TOML"),
        ("phases = 3", "phases"),
    ],
)
def test_a_wrong_recipe_is_named(tmp_path, line, cause):
    (tmp_path / "mine.toml").write_text(f'extends = "fast"\n{line}')
    with pytest.raises(UserError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))


def test_a_recipe_extends_another_and_yields_to_the_data_and_then_the_user(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "densenet-focal"\naugmentation.rotation = 5')
    (mine := tmp_path / "mine.toml").write_text('extends = "base.toml"\nbackbone = "resnet18"')
    recipe = load_recipe(str(mine), {"focal_gamma": 4}, "chexpert")
    assert (recipe.id, recipe.backbone, recipe.focal_alpha, recipe.focal_gamma) == ("mine", ["resnet18"], 0.363, 4)
    assert (recipe.augmentation.rotation, recipe.augmentation.look) == (5, 0)
    assert load_recipe(str(mine), {}, "nih").focal_alpha == 0.173
    mine.write_text('extends = "mine.toml"')
    with pytest.raises(UserError, match="extends itself"):
        load_recipe(str(mine))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), st.integers(1, 200))
def test_epochs_are_shared_out_whole(lengths, total):
    recipe = load_recipe("fast", {"phases": [{"epochs": length} for length in lengths]})
    assert recipe.with_epochs(total).epochs == max(total, len(lengths))
    assert recipe.with_epochs(sum(lengths)) == recipe
