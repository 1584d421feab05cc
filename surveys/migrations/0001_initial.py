import django.db.models.deletion
import django.utils.timezone
import surveys.models.study
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Check',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('statement', models.TextField()),
                ('answer', models.BooleanField()),
                ('state', models.CharField(choices=[('active', 'Active'), ('held', 'Held'), ('confirmed', 'Confirmed'), ('retired', 'Retired')], default='active', max_length=10)),
            ],
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('output_ids', models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name='Prompt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField()),
                ('text', models.TextField()),
                ('attributes', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='Rater',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(default=surveys.models.study.new_key, max_length=32)),
                ('name', models.TextField()),
                ('source', models.CharField(default='link', max_length=20)),
                ('confirmed', models.BooleanField(default=True)),
                ('stage', models.CharField(choices=[('consent', 'Consent'), ('instructions', 'Instructions'), ('practice', 'Practice'), ('feedback', 'Feedback'), ('comprehension', 'Comprehension'), ('questionnaire', 'Questionnaire'), ('rating', 'Rating'), ('comment', 'Comment'), ('finished', 'Finished'), ('no_work', 'No Work'), ('declined', 'Declined'), ('unqualified', 'Unqualified')], default='consent', max_length=15)),
                ('step', models.PositiveIntegerField(default=0)),
                ('turn', models.PositiveIntegerField(default=0)),
                ('pages_done', models.PositiveIntegerField(default=0)),
                ('place', models.PositiveIntegerField(null=True)),
                ('leased_at', models.DateTimeField(null=True)),
                ('barred', models.CharField(default='', max_length=15)),
                ('pardoned', models.BooleanField(default=False)),
                ('consent_text', models.TextField(default='')),
                ('consented_at', models.DateTimeField(null=True)),
                ('background', models.JSONField(default=dict)),
                ('comment', models.TextField(default='')),
                ('label', models.CharField(default='', max_length=200)),
                ('address_hash', models.CharField(default='', max_length=32)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('erased_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Judgment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('shown', models.JSONField(help_text='Output ids in display order')),
                ('answers', models.JSONField()),
                ('check_answer', models.BooleanField(null=True)),
                ('comment', models.TextField(default='')),
                ('sequence', models.PositiveIntegerField(help_text='Reading order, from 1', null=True)),
                ('seconds', models.FloatField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('counted', models.BooleanField(default=True)),
                ('attention_check', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='surveys.check')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='surveys.item')),
                ('rater', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='surveys.rater')),
            ],
        ),
        migrations.AddField(
            model_name='item',
            name='prompt',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='items', to='surveys.prompt'),
        ),
        migrations.AddField(
            model_name='check',
            name='prompt',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='attention_check', to='surveys.prompt'),
        ),
        migrations.CreateModel(
            name='Exclusion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reason', models.CharField(choices=[('failed_check', 'failed the attention check'), ('after_close', 'sent after the study closed'), ('stopped', 'failed too many attention checks'), ('dropped', 'did not finish'), ('platform', 'not accepted on the platform'), ('researcher', 'excluded by the researcher')], max_length=15)),
                ('note', models.TextField(default='')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('undone_at', models.DateTimeField(null=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judgment', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='exclusions', to='surveys.judgment')),
                ('rater', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='exclusions', to='surveys.rater')),
            ],
        ),
        migrations.CreateModel(
            name='Slot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('place', models.PositiveIntegerField(default=0)),
                ('position', models.FloatField()),
                ('shown', models.JSONField(help_text='Output ids in display order')),
                ('state', models.CharField(choices=[('open', 'Open'), ('leased', 'Leased'), ('filled', 'Filled'), ('held', 'Held'), ('waiting', 'Waiting'), ('cancelled', 'Cancelled')], default='open', max_length=10)),
                ('expires_at', models.DateTimeField(null=True)),
                ('holder', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='surveys.rater')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='slots', to='surveys.item')),
            ],
        ),
        migrations.AddField(
            model_name='rater',
            name='slot',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='surveys.slot'),
        ),
        migrations.AddField(
            model_name='judgment',
            name='slot',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='surveys.slot'),
        ),
        migrations.CreateModel(
            name='Study',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('key', models.CharField(default=surveys.models.study.new_key, max_length=32, unique=True)),
                ('state', models.CharField(choices=[('draft', 'Draft'), ('open', 'Open'), ('paused', 'Paused'), ('closed', 'Closed')], default='draft', max_length=10)),
                ('mode', models.CharField(choices=[('real', 'Real'), ('simulated', 'Simulated'), ('pilot', 'Pilot'), ('preview', 'Preview')], default='real', max_length=10)),
                ('stored_spec', models.JSONField()),
                ('revision', models.PositiveIntegerField(default=1)),
                ('provenance', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('opened_at', models.DateTimeField(null=True)),
                ('rehearses', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='rehearsals', to='surveys.study')),
            ],
            options={
                'verbose_name_plural': 'studies',
            },
        ),
        migrations.AddField(
            model_name='slot',
            name='study',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='slots', to='surveys.study'),
        ),
        migrations.AddField(
            model_name='rater',
            name='study',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='raters', to='surveys.study'),
        ),
        migrations.AddField(
            model_name='prompt',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prompts', to='surveys.study'),
        ),
        migrations.CreateModel(
            name='Output',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('system', models.TextField()),
                ('text', models.TextField()),
                ('media', models.CharField(default='', max_length=200)),
                ('features', models.JSONField(default=dict)),
                ('provenance', models.JSONField(default=dict)),
                ('prompt', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='outputs', to='surveys.prompt')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='outputs', to='surveys.study')),
            ],
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('editor', 'Editor'), ('owner', 'Owner')], max_length=10)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='surveys.study')),
            ],
        ),
        migrations.AddField(
            model_name='judgment',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='surveys.study'),
        ),
        migrations.AddField(
            model_name='item',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='items', to='surveys.study'),
        ),
        migrations.AddField(
            model_name='check',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='checks', to='surveys.study'),
        ),
        migrations.AddIndex(
            model_name='slot',
            index=models.Index(fields=['study', 'state', 'place', 'position'], name='slot_queue'),
        ),
        migrations.AddIndex(
            model_name='rater',
            index=models.Index(fields=['address_hash', 'created_at'], name='rater_arrivals'),
        ),
        migrations.AddConstraint(
            model_name='rater',
            constraint=models.UniqueConstraint(fields=('study', 'key'), name='one_rater_per_key'),
        ),
        migrations.AddConstraint(
            model_name='rater',
            constraint=models.UniqueConstraint(condition=models.Q(('barred', '')), fields=('study', 'place'), name='one_rater_per_place'),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.UniqueConstraint(fields=('study', 'user'), name='one_role'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(fields=['slot'], name='judgment_slot'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(condition=models.Q(('counted', False)), fields=['study'], name='judgment_left_out'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.UniqueConstraint(fields=('rater', 'item'), name='one_judgment_per_item'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.UniqueConstraint(condition=models.Q(('counted', True)), fields=('slot',), name='one_judgment_per_slot'),
        ),
    ]
