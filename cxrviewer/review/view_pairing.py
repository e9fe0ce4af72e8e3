"""Which films stand beside each other."""

from cxrviewer.review.worklist import Film, Study


def main_film(study: Study) -> Film:
    """The first film that opens and, once the model may say so, is a frontal chest."""
    return min(study.films, key=lambda film: (bool(film.error), _is_declined(study, film)))


def other_view(study: Study, film: Film) -> Film | None:
    """The next film of the study, and for choice a lateral beside a frontal."""
    place = study.films.index(film)
    others = study.films[place + 1 :] + study.films[:place]
    return min(others, key=lambda other: _is_lateral(study, other) == _is_lateral(study, film), default=None)


def like_film(study: Study, film: Film, prior: Study) -> Film | None:
    """The prior's film of the same view, or else AP for PA. Never a lateral for a frontal."""
    alike = [each for each in prior.films if _is_lateral(prior, each) == _is_lateral(study, film)]
    return min(alike, key=lambda each: (bool(each.error), each.metadata.view != film.metadata.view), default=None)


def _is_lateral(study: Study, film: Film) -> bool:
    """Of several films that name no view, one that the model takes for no frontal chest counts as the lateral."""
    metadata = film.metadata
    return metadata.is_lateral or (not metadata.view and len(study.films) > 1 and _is_declined(study, film))


def _is_declined(study: Study, film: Film) -> bool:
    return bool(not study.concealed and film.summary and not film.summary.opinion.probabilities)
